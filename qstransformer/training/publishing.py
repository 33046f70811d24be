"""Writing the finished model folder, and pushing it."""

import logging
import shutil
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi
from transformers import TrainingArguments

from hub_card import credit, render_card
from qstransformer.data.atomic import staged, write_json
from qstransformer.data.pairs import Pair
from qstransformer.errors import InputError
from qstransformer.export.folder import CONFIG, GRAPH, WEIGHTS, read_json, save_threshold
from qstransformer.export.graph import export_graph
from qstransformer.training.arguments import RunArguments
from qstransformer.training.trainer import PairTrainer

logger = logging.getLogger(__name__)

RECORD = "training_record.json"


def origin(run: RunArguments, base: Path | None) -> dict[str, Any]:
    """What stands behind the weights, including all that stands behind the model being fine-tuned."""
    inherited = read_json(base / RECORD) if base and (base / RECORD).is_file() else {}
    sources = [*run.train_file, *(run.related_file or []), *filter(None, [run.text_file, run.word2vec_file])]
    data = [*inherited.get("data", []), *(credit(source, run.data_credit) for source in sources)]
    models = [*(run.teacher or []), *filter(None, [run.model_name_or_path])]
    names = [Path(name).resolve().name if Path(name).exists() else name for name in models]
    return {
        "data": list(dict.fromkeys(data)),
        "models": list(dict.fromkeys([*inherited.get("models", []), *names])),
        "contrast_pairs": bool(run.teacher or inherited.get("contrast_pairs")),
    }


def prepare_destination(arguments: TrainingArguments) -> tuple[HfApi, str] | None:
    """Fail now, and not after training, if the folder or the Hub repo can't be written."""
    folder = Path(str(arguments.output_dir))
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    if not arguments.push_to_hub:
        return None
    api, name = HfApi(token=arguments.hub_token), arguments.hub_model_id or folder.resolve().name
    try:
        return api, api.create_repo(name, private=arguments.hub_private_repo, exist_ok=True).repo_id
    except Exception as error:  # bad names, HTTP and connections share no base class
        raise InputError(f"The Hub repo {name} can't be created ({error}). Check `hf auth login`.") from None


def publish(
    trainer: PairTrainer, record: dict[str, Any], calibration: list[Pair], repo: tuple[HfApi, str] | None
) -> None:
    arguments, model = trainer.args, trainer.accelerator.unwrap_model(trainer.model)
    folder = Path(str(arguments.output_dir)).resolve()
    with staged(folder) as draft:
        model.save_pretrained(draft)
        shutil.copymode(draft / CONFIG, draft / WEIGHTS)  # safetensors makes it private to its owner
        tokenizer: Any = trainer.processing_class
        tokenizer.save_pretrained(draft)
        save_threshold(draft, record["results"]["validation"]["threshold"])
        export_graph(draft, draft / GRAPH, [(pair.first, pair.second) for pair in calibration])
        trainer.state.save_to_json(str(draft / "trainer_state.json"))
        write_json(draft / RECORD, record)
        card = render_card(
            repo[1] if repo else folder.name, record, model.num_parameters(), tokenizer.max_question_length
        )
        (draft / "README.md").write_text(card, encoding="utf-8")
        files = [file.name for file in draft.iterdir()]
    logger.info("Saved the model to %s.", arguments.output_dir)
    if repo:  # these files alone: checkpoints hold pickles, and a transfer set holds the user's questions
        api, name = repo
        api.upload_folder(repo_id=name, folder_path=folder, allow_patterns=files, revision=arguments.hub_revision)
        logger.info("Pushed it to %s.", name)
