from collections.abc import Iterator
from functools import partial

from mcp_host import (
    Capabilities,
    Found,
    Hint,
    Host,
    Missing,
    Paging,
    Prompt,
    Resource,
    Tool,
    hookimpl,
)
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.tools import schemas
from mcp_host_qsv.tools.guidance import HINTS
from mcp_host_qsv.tools.service import Service

# Beside either, qsv_command and its search are enough for what only qsv does.
_OTHER_ENGINES = {"query_csv", "query_files"}


class Qsv:
    """qsv's commands. Each tool also takes unlisted flags (see help=true), and reads Excel."""

    cache_schemas = True
    _service: Service | None = None

    @hookimpl
    def mcp_settings(self) -> type[Settings]:
        return Settings

    @hookimpl
    def mcp_detect(self, settings: Settings, host: Host) -> dict[str, Found | Missing]:
        return self._serve(settings, host).detect()

    @hookimpl
    def mcp_tools(
        self, settings: Settings, host: Host, capabilities: Capabilities
    ) -> Iterator[Tool]:
        service = self._serve(settings, host)
        folders, binary = service.folders, service.binary()
        served = [name for name in schemas.LISTED if f"qsv.{name}" in capabilities]
        usages = {} if isinstance(binary, Missing) else binary.usages(served)
        local = partial(Tool, read_only=True, open_world=False)
        running = partial(Tool, output_schema=schemas.RESULT, paging=Paging("output"))
        for name, listed in schemas.LISTED.items():
            yield running(
                partial(service.run_listed, name),
                name=f"qsv_{name}",
                description=listed.description,
                input_schema=schemas.input_schema(name, usages.get(name)),
                requires={f"qsv.{name}"},
                covered_by=_OTHER_ENGINES,
                read_only=True,
                writes_with={"output_file"},
                open_world=name == "geocode" and settings.allow_network,
            )
        # Any of their options may name a file to write; a read-only workspace refuses them all.
        for function, schema in (
            (service.qsv_command, schemas.COMMAND),
            (service.qsv_pipeline, schemas.PIPELINE),
        ):
            yield running(
                function,
                input_schema=schema,
                requires={"qsv.binary"},
                read_only="host.writable" not in capabilities,
                open_world=settings.allow_network or settings.allow_code,
            )
        yield local(service.qsv_search_tools, requires={"qsv.binary"}, paging=Paging("commands"))
        housekeeping = partial(local, covered_by=_OTHER_ENGINES)
        yield local(
            folders.qsv_list_files,
            requires={"qsv.binary"},
            paging=Paging("files", more="truncated"),
            covered_by={*_OTHER_ENGINES, "describe_files"},
        )
        yield housekeeping(folders.qsv_get_working_dir, requires={"qsv.binary"})
        yield housekeeping(
            folders.qsv_set_working_dir,
            requires={"qsv.binary", "host.single_user"},
            changes_session=True,
            destructive=False,
            idempotent=True,
        )
        yield housekeeping(service.qsv_config)

    @hookimpl
    def mcp_resources(self, settings: Settings, host: Host) -> list[Resource]:
        service = self._serve(settings, host)
        resource = partial(Resource, mime_type="application/json", requires={"qsv.binary"})
        return [
            resource(
                service.folders.data_file, uri="file:///{+path}", instances=service.folders.uris
            ),
            resource(service.stats_cache, uri="qsv://stats/cache"),
        ]

    @hookimpl
    def mcp_prompts(self, settings: Settings, host: Host) -> list[Prompt]:
        service = self._serve(settings, host)
        return [Prompt(service.qsv_welcome), Prompt(service.qsv_examples, requires={"qsv.binary"})]

    @hookimpl
    def mcp_guidance(self) -> list[Hint]:
        return HINTS

    def _serve(self, settings: Settings, host: Host) -> Service:
        self._service = self._service or Service(settings, host)
        return self._service
