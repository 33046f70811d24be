"""`qst export`."""

import shutil
from argparse import Namespace
from pathlib import Path

from transformers.dynamic_module_utils import custom_object_save

from qstransformer.auto import QSTForSequenceClassification, QSTTokenizer
from qstransformer.data.atomic import staged
from qstransformer.data.pairs import pair_columns
from qstransformer.data.table import Table
from qstransformer.errors import InputError
from qstransformer.export.folder import BUNDLED, GRAPH, find_model, graph_for, weights_hash
from qstransformer.export.graph import export_graph


def run(flags: Namespace) -> None:
    name = flags.folder or flags.model or BUNDLED
    source = find_model(name)
    if not flags.output and (name == BUNDLED or not Path(name).is_dir()):
        raise InputError(f"{name} is not a folder of your own. Name one to copy it to, with --output.")
    destination = Path(flags.output or source)
    if destination.is_file() or destination.suffix == ".onnx":
        raise InputError(f"--output names a folder, which gets {GRAPH} and the files that go with it.")
    calibration = []
    if flags.calibration_file:
        table = Table(flags.calibration_file, flags.options)
        first, second = pair_columns(table)
        calibration = table.parse(lambda cells: (table.question(cells, first), table.question(cells, second)))
    with staged(destination) as draft:
        draft.mkdir()
        for file in filter(Path.is_file, source.iterdir()):
            shutil.copyfile(file, draft / file.name)
        custom_object_save(QSTForSequenceClassification, draft)
        custom_object_save(QSTTokenizer, draft)
        if calibration or not graph_for(weights_hash(draft), draft / GRAPH):
            export_graph(draft, draft / GRAPH, calibration)
    print(destination / GRAPH)
