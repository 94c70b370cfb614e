"""Save, change and run templates."""

from litestar import delete, post, put
from litestar.params import FromPath
from msgspec import Struct

from agister.operations import templates
from agister.operations.start import Started, start_run
from agister.operations.templates import Template, TemplateBody
from agister.record.redact import redacted
from agister.web.api.openapi import IdempotencyKey, failures, read_route, start_route
from agister.web.site import TheSite

_ONE = "/templates/{template_id:str}"


class Templates(Struct):
    templates: list[Template]


class TemplateRunBody(Struct, forbid_unknown_fields=True):
    variables: dict[str, str] = {}


@read_route("/templates", responses=failures())
def list_templates(site: TheSite) -> Templates:
    """Every template by name, with the variables that it needs."""
    return redacted(Templates(templates.all_templates(site.store.home)))


@post("/templates", sync_to_thread=True, responses=failures(409))
def create_template(site: TheSite, data: TemplateBody, key: IdempotencyKey = None) -> Template:
    """Save a run's set-up. Its workflow, params and directory are judged when it runs."""
    return redacted(templates.create_template(site.store.home, data, key))


@read_route(_ONE, responses=failures(404))
def show_template(site: TheSite, template_id: FromPath[str]) -> Template:
    """One template, with the variables that it needs."""
    return redacted(templates.get_template(site.store.home, template_id))


@put(_ONE, sync_to_thread=True, responses=failures(404, 409))
def replace_template(site: TheSite, template_id: FromPath[str], data: TemplateBody) -> Template:
    """Replace a template whole. One that a newer version wrote is left as it is."""
    return redacted(templates.replace_template(site.store.home, template_id, data))


@delete(_ONE, sync_to_thread=True, responses=failures(404, 409))
def delete_template(site: TheSite, template_id: FromPath[str]) -> None:
    """Delete a template. The runs that it started are kept."""
    templates.delete_template(site.store.home, template_id)


@start_route(f"{_ONE}/run")
def run_template(
    site: TheSite,
    template_id: FromPath[str],
    data: TemplateRunBody | None = None,
    key: IdempotencyKey = None,
) -> Started:
    """Put the values in, and start the run as `POST /runs` does."""
    template = templates.get_template(site.store.home, template_id)
    return start_run(site, templates.run_body(template, data.variables if data else {}), key)
