"""The Python interface."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import tqdm

from geophys_jax import assessment, explaining, files, inputs, selection, verifier
from geophys_jax.decision import pairs, recipes
from geophys_jax.decision.presets import Preset
from geophys_jax.errors import GeoPhysError, VideoError, check_choice
from geophys_jax.explanation import Explanation
from geophys_jax.files import PathLike
from geophys_jax.pipeline import compiled, guidance
from geophys_jax.pipeline.growing import GrowingTrajectory
from geophys_jax.pipeline.one_step import Outcome, at_one_step
from geophys_jax.pipeline.trajectories import Pipeline
from geophys_jax.results import Comparison, VideoScore
from geophys_jax.video import arrays
from geophys_jax.video.clips import Video
from geophys_jax.video.sampling import STEADY_WINDOW, Sampling


class Scorer:
    """Keeps weights and compiled code warm between calls.

    A video is a path to a file or a folder of numbered frames, an RGB `[T, H, W, 3]` array from
    NumPy, JAX or PyTorch (uint8, or floats in 0..1), or a list of PIL images.
    """

    def __init__(
        self,
        preset: Preset | PathLike | None = None,
        *,
        backbone: str | None = None,
        layer: str | int | None = None,
        dataset: str | None = None,
        precision: str = "auto",
        weights_dir: PathLike | None = None,
        cache_dir: PathLike | None = None,
        cache: bool = True,
        cache_limit_gb: float | None = None,
        chunk_size: int | None = None,
        start: float = 0.0,
        end: float | None = None,
        fps: float | None = None,
        window: float | None = None,
        progress: bool = False,
    ):
        """Loads the weights, downloading them on first use.

        Args:
          preset: `default`, `paper`, or a JSON file of ours or of the GeoPhys authors.
          backbone: in place of `preset`, the paper's recipe on this backbone alone.
          layer: in place of that backbone's usual layer.
          dataset: `likephys` or `intphys2`, where a preset differs between them.
          precision: `auto`, `float32`, `bfloat16` or `float16`.
          weights_dir: where converted weights are kept. The default is in the user's cache.
          cache_dir: where the trajectories of files, and compiled code, are kept. Likewise.
          cache: whether to use `cache_dir` at all.
          cache_limit_gb: the size above which the least recently used trajectories are removed.
          chunk_size: frames per call of an encoder. Fewer need less device memory.
          start: seconds to leave out at the beginning of each video.
          end: seconds at which to stop reading each video.
          fps: the frame rate of arrays and frame folders, which a time range needs.
          window: the seconds above which a video is scored in windows, in place of the usual.
          progress: whether to show a progress bar.
        """
        self.preset = recipes.resolve(preset, backbone, layer, dataset)
        end, fps = (None if value is None else float(value) for value in (end, fps))
        self.sampling = Sampling(self.preset.sampling, float(start), end, fps=fps)
        if window is None and self.preset.sampling == "steady":
            window = STEADY_WINDOW
        if window is not None:
            self.sampling = dataclasses.replace(self.sampling, window=float(window))
        self.progress = progress
        kept = files.user_folder(cache_dir, "cache") if cache else None
        self._keeping_code = functools.partial(compiled.kept_in, kept)
        self._load = functools.partial(
            Pipeline,
            weights_dir=files.user_folder(weights_dir, "weights"),
            cache_dir=kept,
            precision=precision,
            chunk_size=chunk_size,
            cache_limit_gb=cache_limit_gb,
        )
        self.pipeline = self._load(self.preset.readouts)

    def score(self, videos: Any) -> list[VideoScore]:
        """A result for each video, in order. One that cannot be read has a `status` saying why."""
        listed = inputs.as_videos(videos)
        with self._keeping_code():
            return list(self.results(listed, self.trajectories(listed)))

    def compare(self, first: Any, second: Any) -> Comparison:
        """Says which video is implausible. Raises if either cannot be scored."""
        pair = [inputs.as_video(first), inputs.as_video(second)]
        with self._keeping_code():
            a, b = self.results(pair, self._at_one_step(pair))
        for result in (a, b):
            if not result.ok:
                raise VideoError(result.status, f"{result.video}: {result.detail}")
        return self._comparison(a, b)

    def _at_one_step(self, videos: Sequence[Video]) -> list[Outcome]:
        own = list(self.trajectories(videos))
        return at_one_step(videos, own, self.sampling, self.pipeline.run)

    def _comparison(self, a: VideoScore, b: VideoScore) -> Comparison:
        verdicts = pairs.decide(a.values[None], b.values[None], self.preset)
        lean, confidence = verdicts.lean[0], float(verdicts.confidence[0])
        return Comparison(
            implausible=None if lean == 0 else int(lean > 0),
            margin=float(verdicts.margin[0]),
            confidence=None if math.isnan(confidence) else confidence,
            scores=(a, b),
        )

    def best_of(self, candidates: Any, *, scores: Any = None, **rules: Any) -> selection.Selection:
        """Picks the most plausible candidate. Raises if none can be scored.

        Args:
          candidates: the videos.
          scores: your own score for each, to be fused with ours by rank. Needs `better`.
          **rules: `guard`, `agreement`, `better` and `scores_weight`; see `selection.Rules`.
        """
        for name in rules:
            check_choice("option", name, selection.RULES)
        videos, options = inputs.as_pool(candidates), selection.Rules(**rules)
        outside = options.oriented(scores, len(videos))
        with self._keeping_code():
            (ranked,) = verifier.rank_pools(self, [videos], options, [outside])
        if not ranked.ranking:
            causes = "; ".join(f"{score.video}: {score.detail}" for score in ranked.scores[:3])
            raise GeoPhysError(f"No candidate could be scored. {causes or 'None was given.'}")
        return ranked

    def explain(self, *videos: Any) -> Explanation:
        """When and where videos go wrong. Raises if none can be scored."""
        listed = [video for given in videos for video in inputs.as_videos(given)]
        explaining.check_count(len(listed))
        with self._keeping_code():
            results = list(self.results(listed, self._at_one_step(listed)))
            accounts, failed = explaining.accounts(
                listed, results, self.preset, self.sampling, self._token_pipeline
            )
        if not accounts:
            raise VideoError(failed[0].status, "; ".join(f"{r.video}: {r.detail}" for r in failed))
        verdict = self._comparison(*(a.result for a in accounts)) if len(accounts) == 2 else None
        readout = explaining.readouts(self.preset)[0]
        return Explanation(accounts, failed, verdict, self.preset, readout)

    @functools.cached_property
    def _token_pipeline(self) -> Pipeline:
        """A pass of its own, so that scoring keeps its compiled code and its cached results."""
        return self._load(explaining.readouts(self.preset))

    def running(self, total_frames: int) -> Callable[[Any], VideoScore]:
        """A function that takes a video's next frames, and returns the score of all so far.

        Args:
          total_frames: how long the video will be, which sets the time step.
        """
        growing = GrowingTrajectory(self.pipeline, self.sampling, total_frames)

        def feed(frames: Any) -> VideoScore:
            chunk = arrays.as_frames(frames)
            with self._keeping_code():
                (result,) = self.results([chunk], [growing.extend(chunk)])
            return result

        return feed

    def differentiable(self) -> Callable[[jax.Array], jax.Array]:
        """A JAX function from frames, `[T, H, W, 3]` in 0..1, to their score."""
        return guidance.score_function(self.pipeline, self.preset, self.sampling)

    def trajectories(self, videos: Sequence[Video]) -> Iterator[Outcome]:
        """Encodes videos, or reads them from the cache."""
        return self.with_progress(
            self.pipeline.run(videos, [self.sampling] * len(videos)), len(videos)
        )

    def with_progress(self, outcomes: Iterator[Outcome], total: int) -> Iterator[Outcome]:
        if not self.progress:
            return outcomes
        return iter(tqdm.tqdm(outcomes, total=total, unit="video", smoothing=0.1))

    def results(self, videos: Sequence[Video], outcomes: Iterable[Outcome]) -> Iterator[VideoScore]:
        """Measures the outcomes of `trajectories`."""
        labelled = zip(map(inputs.label, videos, itertools.count()), outcomes, strict=True)
        return assessment.assess(labelled, self.preset)
