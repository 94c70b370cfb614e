"""The workflows of a served directory, and one of them with the form that starts it."""

from litestar.params import FromPath, FromQuery

from agister.operations.start_body import RunBody
from agister.operations.workflows import workflow_details, workflow_entries
from agister.plan.check import check_settings
from agister.plan.resolver import Resolver
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs
from agister.settings.files import WHOLE_SUFFIXES
from agister.web.pages.jinja import Html, page, page_route
from agister.web.pages.start_form import fields_of, paid_agents
from agister.web.site import TheSite

_RECENT = 8


@page_route("/workflows")
def workflows_page(site: TheSite, dir: FromQuery[str | None] = None) -> Html:
    project = site.project(dir)
    resolver = Resolver(project.settings)
    workflows = [
        entry | {"plan": resolver.workflow(entry["name"])[0]}
        for entry in workflow_entries(resolver)
    ]
    return page(
        "workflows.html",
        workflows=workflows,
        report=check_settings(resolver),
        directories=[*dict.fromkeys(map(str, [*site.directories, project.directory]))],
        directory=str(project.directory),
        dir=dir,
    )


@page_route("/workflows/{name:str}")
def workflow_page(site: TheSite, name: FromPath[str], dir: FromQuery[str | None] = None) -> Html:
    project = site.project(dir)
    resolver = Resolver(project.settings)
    details = workflow_details(resolver, name)
    plan, resolution = resolver.workflow(name)
    documents = resolution.documents.items()
    saved = RunBody(workflow=name, dir=str(project.directory))
    here = project.repository.common_dir if project.repository else project.directory
    run_filter = Filter(workflows=[name], places=[str(here)])
    return page(
        "workflow.html",
        flow=details,
        steps=plan.views() if plan else [],
        plan=plan,
        texts={str(ref): doc.value for ref, doc in documents if ref.kind in WHOLE_SUFFIXES},
        paid=paid_agents(plan),
        saved=saved,
        fields=fields_of(plan, saved),
        agents=project.settings.names("agent"),
        runs=find_runs(site.store, run_filter, limit=_RECENT).entries,
        dir=dir,
    )
