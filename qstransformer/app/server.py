"""The HTTP server. Questions travel in request bodies, and appear in no log."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, Field, StringConstraints
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qstransformer import __version__
from qstransformer.errors import InputError
from qstransformer.runtime.index import QuestionIndex
from qstransformer.runtime.matcher import Matcher

MAX_BODY_BYTES = 4_000_000
MAX_BATCH = 4096
MAX_QUESTION_LENGTH = 10_000
MAX_TOP_K = 100

Question = Annotated[str, StringConstraints(min_length=1, max_length=MAX_QUESTION_LENGTH)]


class ScoreRequest(BaseModel):
    pairs: list[tuple[Question, Question]] = Field(max_length=MAX_BATCH)


class ScoreResponse(BaseModel):
    scores: list[float]
    similar: list[bool]
    threshold: float


class RerankRequest(BaseModel):
    query: Question
    texts: list[Question] = Field(max_length=MAX_BATCH)
    return_text: bool = False


class Ranked(BaseModel):
    index: int
    score: float
    text: str | None = None


class AlignRequest(BaseModel):
    first: Question
    second: Question


class AlignResponse(BaseModel):
    first_tokens: list[str]
    second_tokens: list[str]
    attention: list[list[float]]


class SearchRequest(BaseModel):
    query: Question
    top_k: int = Field(5, ge=1, le=MAX_TOP_K)


class Found(BaseModel):
    id: str | int
    question: str
    answer: str
    score: float
    matched: str


class SearchResponse(BaseModel):
    hits: list[Found]


class BodyLimit:
    """Stops reading at the limit, whether or not the request states its length."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY_BYTES:
                raise HTTPException(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")
            return message

        await self.app(scope, counted, send)


def _refuse(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):  # whose own answer would repeat the whole input
        problems = [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:5]]
        return JSONResponse({"detail": "; ".join(problems)}, 422)
    return JSONResponse({"detail": str(error)}, 422)


def create_app(matcher: Matcher, index: QuestionIndex | None = None) -> FastAPI:
    # The interactive API pages are left out: they load their scripts from the network.
    app = FastAPI(title="qstransformer", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(BodyLimit)
    app.add_exception_handler(InputError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    page = Path(__file__).with_name("page.html").read_text("utf-8")

    @app.get("/", response_class=HTMLResponse, include_in_schema=False)
    async def show_page() -> str:
        return page

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {
            "status": "ok",
            "model": matcher.model.weights_hash[:16],
            "entries": None if index is None else len(index),
        }

    @app.post("/score")
    def score(request: ScoreRequest) -> ScoreResponse:
        """The probability that each pair asks the same thing."""
        scores = matcher.predict(request.pairs).tolist()
        similar = [score >= matcher.threshold for score in scores]
        return ScoreResponse(scores=scores, similar=similar, threshold=matcher.threshold)

    @app.post("/rerank", response_model_exclude_none=True)
    def rerank(request: RerankRequest) -> list[Ranked]:
        """The texts, best first, in the form of text-embeddings-inference."""
        ranked = matcher.rank(request.query, request.texts, return_documents=request.return_text)
        return [Ranked(index=item["corpus_id"], score=item["score"], text=item.get("text")) for item in ranked]

    @app.post("/align")
    def align(request: AlignRequest) -> AlignResponse:
        """The interactive attention: a row for each token of the first question."""
        first, second, attention = matcher.align(request.first, request.second)
        return AlignResponse(first_tokens=first, second_tokens=second, attention=attention.tolist())

    @app.post("/search")
    def search(request: SearchRequest) -> SearchResponse:
        """The entries that match, best first. No hits means that the FAQ has no answer."""
        if index is None:
            raise HTTPException(404, "This server has no index. Start it with --index.")
        return SearchResponse(hits=[Found(**hit._asdict()) for hit in index.search(request.query, request.top_k)])

    return app
