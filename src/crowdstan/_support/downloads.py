"""Public data files: read from ``CROWDSTAN_DATA``, or downloaded once and checked by SHA-256."""

import os
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import quote

from crowdstan._support.errors import CrowdstanError
from crowdstan._support.locations import announce, as_path, cache_dir, downloads_allowed

HOST = "https://raw.githubusercontent.com"
_SOURCES = {
    "yes-no-crowdsourcing": (
        "bcsaldias/yes-no-crowdsourcing/176c4d67f5b2b0ec2f355703ec792b8894433663"
    ),
    "truth-inference": (
        "yuan-li/truth-inference-at-scale/621789b2d57324d3559dc973b2613d2296d73f55/data"
    ),
    "AltTest": "nitaytech/AltTest/18428b1f4f34ac61c4978bc180263b90111e7337",
    "JudgeBench": "ScalerLab/JudgeBench/e2c52c284e735e139b3daa61c206ee208f36c461",
    "LLMJudge": "llm4eval/LLMJudge/81159c68260d383f8da1dad8a14f6d914a9054a9",
    "LLMJudge-benchmark": "llm4eval/LLMJudge-benchmark/968a1f9c962fddfc6508faa2d45e3e7edd1c3829",
    "LLMBar": "princeton-nlp/LLMBar/900616bff90b6c6c8e1681f7d079250637c55992",
    "metaggR": "cran/metaggR/6aec9ebb600f1f5278f3fe8800c530b03ec611f3",
    "MA-sLDAr": "fmpr/MA-sLDAr/c1bb161a5cd89a260f47b9899950e6cd59379ba4",
    "DyGen": "JerrryNie/DyGen/41902c324779157a272548a008a6e487f6d81acc",
    "end-to-end-crowdsourcing": (
        "shahanaibrahimosu/end-to-end-crowdsourcing/7653680c475ba8faa5d4a7b104b42a2a5204cef9"
    ),
    "crowd_truth_infer": "zhydhkcws/crowd_truth_infer/8d216471071f09b9e474ee19f8d692447f982f88",
    "prediction-powered-ranking": (
        "Networks-Learning/prediction-powered-ranking/af64521891fda0057d3b8766b830142a9fa54414"
    ),
    "llmfao": "dustalov/llmfao/9e224e94a40129fd6e1e1529b962307e84af40da",
    "Robust-Ranking-Aggregation--CoarsenRank": (
        "Yuangang-Pan/Robust-Ranking-Aggregation--CoarsenRank/"
        "3dccbedd52669ebf02dc66a4187bc9c7127b4ecb"
    ),
}


def fetch(relative: str) -> Path:
    if folder := os.environ.get("CROWDSTAN_DATA"):
        path = as_path(folder) / relative
        if not path.is_file():
            raise CrowdstanError(f"{path} is missing. Correct CROWDSTAN_DATA, or unset it.")
        return path
    import pooch

    source, _, rest = relative.partition("/")
    url = f"{HOST}/{_SOURCES[source]}/{quote(rest)}"
    path = cache_dir() / "data" / relative
    advice = f"Or save it as {relative} in a folder, and set CROWDSTAN_DATA to that folder."

    def download(*arguments: Any) -> None:
        if not downloads_allowed():
            raise CrowdstanError(f"CROWDSTAN_OFFLINE forbids downloading {url}. Unset it. {advice}")
        announce(f"downloading {url}")
        pooch.HTTPDownloader(timeout=60)(*arguments)

    store = pooch.Pooch(path.parent, "", {path.name: checksums()[relative]}, {path.name: url})
    try:
        return Path(store.fetch(path.name, downloader=download))
    except OSError as error:
        raise CrowdstanError(f"Can't download {url}: {error}. Try again. {advice}") from error
    except ValueError as error:
        raise CrowdstanError(f"{url} came with the wrong SHA-256. Try again. {advice}") from error


def checksums() -> dict[str, str]:
    lines = resources.files("crowdstan").joinpath("datasets.sha256").read_text().splitlines()
    return {name: checksum for checksum, name in map(str.split, lines)}


def fetch_folder(prefix: str, containing: str = "") -> list[Path]:
    return [fetch(name) for name in checksums() if name.startswith(prefix) and containing in name]
