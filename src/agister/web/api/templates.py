"""Save, change and run templates."""

from typing import Annotated

from litestar import delete, patch, post, put
from litestar.params import FromPath, QueryParameter
from msgspec import Struct

from agister.operations.start import Started, start_run
from agister.operations.templates import store
from agister.operations.templates.model import Template, TemplateBody, TemplateChange
from agister.operations.templates.problems import with_problems
from agister.web.api.openapi import IdempotencyKey, failures, read_route, start_route
from agister.web.site import Site, TheSite

_ONE = "/templates/{template_id:str}"
Revision = Annotated[
    str | None, QueryParameter(description="The one that you read. If it is now another, a 409")
]


class Templates(Struct):
    templates: list[Template]


class TemplateRunBody(Struct, forbid_unknown_fields=True):
    variables: dict[str, str] = {}


@read_route("/templates", responses=failures())
def list_templates(site: TheSite) -> Templates:
    """Every template by name, with the variables that it needs and its problems."""
    return Templates(with_problems(site, store.all_templates(site.store.home)))


@post("/templates", sync_to_thread=True, responses=failures(409))
def create_template(site: TheSite, data: TemplateBody, key: IdempotencyKey = None) -> Template:
    """Save a run's set-up. What is wrong with it is listed in `problems`, and not refused."""
    return _shown(site, store.create_template(site.store.home, data, key))


@read_route(_ONE, responses=failures(404))
def show_template(site: TheSite, template_id: FromPath[str]) -> Template:
    """One template, with the variables that it needs and its problems."""
    return _shown(site, store.get_template(site.store.home, template_id))


@put(_ONE, sync_to_thread=True, responses=failures(404, 409))
def replace_template(
    site: TheSite, template_id: FromPath[str], data: TemplateBody, revision: Revision = None
) -> Template:
    """Replace a template whole. One that a newer version wrote is left as it is."""
    return _shown(site, store.replace_template(site.store.home, template_id, data, revision))


@patch(_ONE, sync_to_thread=True, responses=failures(404, 409))
def change_template(
    site: TheSite, template_id: FromPath[str], data: TemplateChange, revision: Revision = None
) -> Template:
    """Change some fields of a template. The others stay as they are, secrets included."""
    return _shown(site, store.change_template(site.store.home, template_id, data, revision))


@delete(_ONE, sync_to_thread=True, responses=failures(404, 409))
def delete_template(site: TheSite, template_id: FromPath[str], revision: Revision = None) -> None:
    """Delete a template. The runs that it started are kept."""
    store.delete_template(site.store.home, template_id, revision)


@start_route(f"{_ONE}/run")
def run_template(
    site: TheSite,
    template_id: FromPath[str],
    data: TemplateRunBody | None = None,
    key: IdempotencyKey = None,
    revision: Revision = None,
) -> Started:
    """Put the values in, and start the run as `POST /runs` does."""
    template = store.get_template(site.store.home, template_id)
    return start_run(site, store.run_body(template, data.variables if data else {}, revision), key)


def _shown(site: Site, template: Template) -> Template:
    return with_problems(site, [template])[0]
