"""The saved set-ups, each with the form that runs it, and the page that edits one."""

from functools import cache

from litestar.params import FromPath

from agister.common.errors import AgisterError
from agister.operations.templates.model import Template
from agister.operations.templates.problems import with_problems
from agister.operations.templates.store import all_templates, get_template
from agister.plan.model import Plan
from agister.plan.resolver import Resolver
from agister.record.redact import redacted
from agister.settings.files import Ref
from agister.web.pages.jinja import Html, page, page_route
from agister.web.pages.start_form import fields_of, paid_agents
from agister.web.site import Site, TheSite


@page_route("/templates")
def templates_page(site: TheSite) -> Html:
    resolver_in = cache(lambda directory: _resolver(site, directory))
    templates = with_problems(site, all_templates(site.store.home))
    plans = {each.id: _plan(resolver_in(each.dir), each) for each in templates}
    paid = {template_id: paid_agents(plan) for template_id, plan in plans.items()}
    return page(
        "templates.html", templates=templates, plans=plans, paid=paid, directory=site.directories[0]
    )


@page_route("/templates/{template_id:str}")
def template_page(site: TheSite, template_id: FromPath[str]) -> Html:
    stored = get_template(site.store.home, template_id)
    [saved] = with_problems(site, [stored])
    if saved.problem:
        raise AgisterError(saved.problem, category="conflict")
    resolver = _resolver(site, saved.dir)
    return page(
        "template.html",
        saved=saved,
        fields=fields_of(_plan(resolver, saved), saved),
        agents=resolver.settings.names("agent") if resolver else [],
        hides_secret=redacted(stored) != stored,
    )


def _resolver(site: Site, directory: str | None) -> Resolver | None:
    """Return the directory's resolver, or None if it is a variable or is not served."""
    try:
        return Resolver(site.project(directory).settings)
    except AgisterError:
        return None


def _plan(resolver: Resolver | None, template: Template) -> Plan | None:
    if resolver and template.workflow and resolver.settings.get(Ref("workflow", template.workflow)):
        return resolver.workflow(template.workflow)[0]
    return None
