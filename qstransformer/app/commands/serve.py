"""`qst serve`."""

from argparse import Namespace
from pathlib import Path

from qstransformer.app.commands import load_matcher
from qstransformer.app.commands.search import load_index
from qstransformer.data.faq import read_faq
from qstransformer.errors import InputError
from qstransformer.runtime.index import QuestionIndex


def run(flags: Namespace) -> None:
    try:
        import uvicorn

        from qstransformer.app.server import create_app
    except ModuleNotFoundError as error:
        raise InputError(f"The server needs {error.name}. In a checkout, run `pip install '.[server]'`.") from None
    index = None
    if flags.index and Path(flags.index).is_file():
        index = QuestionIndex.build(read_faq(flags.index), load_matcher(flags))
    elif flags.index:
        index = load_index(flags)
        index.prepare()
    app = create_app(load_matcher(flags) if index is None else index.matcher, index)
    uvicorn.run(app, host=flags.host, port=flags.port, access_log=False)  # a URL could hold a question
