"""Models small enough to train in seconds, on made-up posts whose words give their labels away."""

import csv
import random
import string

import torch
import transformers

from vaxlabel_cluster.training.export import export_model
from vaxlabel_cluster.training.plan import make_plan
from vaxlabel_cluster.training.recipe import Recipe
from vaxlabel_cluster.training.trainer import Trainer
from vaxlabel_shared.labels import EMOTIONS, PERSPECTIVES

CONCERN_WORDS = {"rushed": "untested", "side-effect": "harmful", "pharma": "greedy", "none": "nope"}
STANCE_WORDS = {"neutral": "available", "pro": "wonderful"}
FILLER = ["the", "vaccine", "is", "today", "they", "say", "that", "this", "was", "and", "we", "think"]
JAPANESE_WORDS = {"joy": "うれしい", "fear": "こわい"}
ENGLISH_WORDS = {"joy": "happy", "fear": "scared"}


def _vocabulary():
    characters = [*string.ascii_lowercase, *string.digits, *map(chr, range(0x3041, 0x3097))]
    words = [*FILLER, *CONCERN_WORDS.values(), *STANCE_WORDS.values(), *ENGLISH_WORDS.values()]
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    return [*specials, *characters, *(f"##{each}" for each in characters), *string.punctuation, *words]


def save_base(folder, model_class=transformers.BertModel, mecab=False, **config):
    vocabulary = _vocabulary()
    folder.mkdir()
    (folder / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")
    if mecab:
        tokenizer = transformers.BertJapaneseTokenizer(
            str(folder / "vocab.txt"), word_tokenizer_type="mecab", mecab_kwargs={"mecab_dic": "unidic_lite"}
        )
    else:
        tokenizer = transformers.BertTokenizer.from_pretrained(folder, strip_accents=False)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    model_class(transformers.BertConfig(vocab_size=len(vocabulary), **sizes, **config)).save_pretrained(
        folder
    )
    return folder


def sentence(word, rng):
    words = [*rng.choices(FILLER, k=rng.randint(4, 12)), word]
    rng.shuffle(words)
    return " ".join(words)


def concern_rows(count, seed):
    rng = random.Random(seed)
    kinds = [(word, "anti", label) for label, word in CONCERN_WORDS.items()]
    kinds += [(word, stance, "") for stance, word in STANCE_WORDS.items()]
    return [
        {"text": sentence(word, rng), "stance": stance, "concerns": concerns}
        for word, stance, concerns in rng.choices(kinds, k=count)
    ]


def emotion_rows(count, seed):
    rng = random.Random(seed)
    rows = []
    for felt in rng.choices(list(ENGLISH_WORDS), k=count):
        japanese = "".join(rng.choices("あのはがでと", k=6)) + "、" + JAPANESE_WORDS[felt]
        ratings = {f"{who}_{name}": 3 * (name == felt) for who in PERSPECTIVES for name in EMOTIONS}
        rows.append({"text": rng.choice([japanese, sentence(ENGLISH_WORDS[felt], rng)]), **ratings})
    return rows


def write_table(path, rows, delimiter=","):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


def recipe(task, base, folder, **settings):
    rows = concern_rows if task == "concern" else emotion_rows
    return Recipe(
        name=f"tiny-{task}",
        task=task,
        languages=["en"] if task == "concern" else ["ja", "en"],
        architecture={"base": {"name": str(base)}, "window_tokens": 32},
        train=[{"file": write_table(folder / f"{task}-train.csv", rows(480, 0))}],
        val=[{"file": write_table(folder / f"{task}-val.csv", rows(90, 1))}],
        settings={"learning_rate": 0.01, "epochs": 8, "adapter_rank": 8, "mixed_precision": False} | settings,
        gate_pass_share=0.98,
    )


def train(its_recipe, destination):
    """The training job without Ray."""
    plan = make_plan(its_recipe)
    settings = plan.recipe.settings
    trainer = Trainer(plan, settings, torch.device("cpu"))
    for _ in range(settings.epochs):
        trainer.train_epoch()
    trainer.save(destination.with_suffix(".pt"))
    export_model(plan, settings, destination.with_suffix(".pt"), destination)
    return destination
