"""The workflows of a served directory, and one of them with the form that starts it."""

from typing import Any

from litestar import Response, get
from litestar.params import FromPath, FromQuery
from litestar.types import ControllerRouterHandler

from agister.common.errors import AgisterError
from agister.engine.project import require_document
from agister.operations.scope import TheSite
from agister.operations.start import RunBody
from agister.plan import describe
from agister.plan.check import check_settings
from agister.plan.resolver import Resolver
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs
from agister.settings.files import WHOLE_SUFFIXES, Ref
from agister.web.errors import Refusal
from agister.web.pages.jinja import page
from agister.web.pages.start_form import fields_of, paid_agents

_RECENT = 8


@get("/workflows", sync_to_thread=True)
def workflows_page(site: TheSite, dir: FromQuery[str | None] = None) -> Response[Any]:
    launch = site.launch(dir)
    resolver = Resolver(launch.settings)
    workflows = [
        describe.entry(resolver, Ref("workflow", name)) | {"plan": resolver.workflow(name)[0]}
        for name in launch.settings.names("workflow")
    ]
    return page(
        "workflows.html",
        workflows=workflows,
        report=check_settings(resolver),
        directories=[*dict.fromkeys(map(str, [*site.directories, launch.directory]))],
        directory=str(launch.directory),
        dir=dir,
    )


@get("/workflows/{name:str}", sync_to_thread=True)
def workflow_page(
    site: TheSite, name: FromPath[str], dir: FromQuery[str | None] = None
) -> Response[Any]:
    launch, ref = site.launch(dir), Ref("workflow", name)
    try:
        require_document(launch.settings, ref)
    except AgisterError as error:
        raise Refusal(404, str(error), "name") from None
    resolver = Resolver(launch.settings)
    plan, trace = resolver.workflow(name)
    saved = RunBody(workflow=name, dir=str(launch.directory))
    here = launch.repository.common_dir if launch.repository else launch.directory
    fitting = Filter(workflows=[name], places=[str(here)])
    return page(
        "workflow.html",
        flow=describe.details(resolver, ref),
        plan=plan,
        texts={str(r): d.value for r, d in trace.documents.items() if r.kind in WHOLE_SUFFIXES},
        paid=paid_agents(plan),
        saved=saved,
        fields=fields_of(plan, saved),
        agents=launch.settings.names("agent"),
        runs=find_runs(site.store, fitting, limit=_RECENT).entries,
        dir=dir,
    )


ROUTES: list[ControllerRouterHandler] = [workflows_page, workflow_page]
