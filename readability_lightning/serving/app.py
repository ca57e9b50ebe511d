"""The routes."""

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from jinja2 import Template
from pydantic import BaseModel, ConfigDict, Field, model_validator

from readability_lightning.scoring.scorer import Scorer
from readability_lightning.serving import limits
from readability_lightning.serving.answers import Answers, documents
from readability_lightning.serving.guard import Guard
from readability_lightning.serving.queue import Job, Queue

PAGE = Path(__file__).with_name("page")
FILES = {
    "/": ("page.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
Record = dict[str, str | int | float | None]


class ToScore(BaseModel):
    """Either texts or rows."""

    model_config = ConfigDict(extra="forbid")
    texts: list[str] | None = Field(None, max_length=limits.MOST_ROWS, examples=[["The cat sat."]])
    rows: list[Record] | None = Field(None, max_length=limits.MOST_ROWS, description="A table's rows, such as spans.")

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.texts is None) == (self.rows is None):
            raise ValueError("give either `texts` or `rows`")
        return self


class ToExplain(BaseModel):
    text: str = Field(description=f"Past {limits.MOST_EXPLAINED:,} characters it is only scored.")


class Scores(BaseModel):
    rows: list[Record] = Field(description="With the columns of the command `score`.")


def make_app(scorer: Scorer, token: str | None, rate: int, weak: str | None = None) -> Guard:
    # FastAPI's own documentation pages load their scripts from another host, and its logs could quote a text.
    app = FastAPI(
        title="readability_lightning",
        version=version("readability-lightning"),
        docs_url=None,
        redoc_url=None,
        telemetry={"logs": False, "auto_configure": False},
    )
    answers, for_model, for_reader = Answers(scorer, weak), Queue(), Queue()  # a slow PDF must not hold up scoring

    async def answer(
        queue: Queue, work: Callable[[list[Any]], list[Any]], content: Any, request: Request
    ) -> JSONResponse:
        size = max(limits.LEAST_BYTES, len(await request.body()))
        return JSONResponse(await queue.submit(Job(work, content, size, request.is_disconnected)))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, also while it is busy."""
        return {"status": "ok"}

    @app.post("/score", response_model=Scores)
    async def score(body: ToScore, request: Request) -> JSONResponse:
        """A row for each text, or for each span that is found. One that cannot be scored has a `problem`."""
        if not (content := body.texts or body.rows):
            return JSONResponse({"rows": []})
        return await answer(for_model, answers.texts if body.texts else answers.records, content, request)

    @app.post("/explain")
    async def explain(body: ToExplain, request: Request) -> JSONResponse:
        """One text's rows, and its sentences or spans, as the page shows them."""
        return await answer(for_model, answers.explained, body.text, request)

    @app.post("/read/{ending}")
    async def read(ending: Literal["docx", "odt", "pdf"], request: Request) -> JSONResponse:
        """The `text` of a document. The request's body is the file."""
        return await answer(for_reader, documents, (await request.body(), f".{ending}"), request)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        template = Template((PAGE / "docs.html").read_text(encoding="utf-8"), autoescape=True)
        return HTMLResponse(template.render(api=app.openapi(), dumps=json.dumps))

    async def page(request: Request) -> FileResponse:
        name, media_type = FILES[request.scope["path"]]
        return FileResponse(PAGE / name, media_type=media_type)

    for path in FILES:
        app.add_route(path, page, include_in_schema=False)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        """FastAPI's own answer repeats the whole input."""
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100].encode(errors="replace").decode()
        example = {"/explain": '{"text": "..."}', "/score": '{"texts": ["..."]}'}.get(request.scope["path"])
        usage = f" Send application/json such as {example}." if example else ""
        return JSONResponse({"detail": f"{place}: {first['msg']}.{usage}"}, 422)

    return Guard(app, token, rate)
