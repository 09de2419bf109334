"""How a full run gets to a function: from a caller that needs nothing, from a comment, or with samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlirvec.base.wording import count, joined
from mlirvec.dialects.shared.compilers import dispatch_of
from mlirvec.dialects.shared.dispatches import bare_kernel
from mlirvec.dialects.shared.kernels import is_kernel
from mlirvec.ide.dependencies import callers_of, placed_behind
from mlirvec.ide.inline.eval_comments import comment_of, read_options
from mlirvec.ide.inline.inputs import BadComment, InputKind
from mlirvec.interpreter.core.settings import RunSettings
from mlirvec.interpreter.core.site import Site
from mlirvec.interpreter.core.steps import Listener
from mlirvec.interpreter.dispatch.arguments import WrongArgument, parameters_of, read_all
from mlirvec.interpreter.entry import Entry
from mlirvec.interpreter.io.arguments import example, parse_argument, samples
from mlirvec.interpreter.io.bindings import BindingType
from mlirvec.interpreter.io.pointers import takes_memory
from mlirvec.ir.operations import Operation
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.program.program import Program
from mlirvec.ir.program.units import Unit
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import INDEX, FloatType, ShapedType, Type
from mlirvec.numerics.faults import AssertionFailed, CannotRun, DataRace, Fault
from mlirvec.numerics.formats import scalar_of

_LONGEST_CHAIN = 3
# For each `?` of a kernel's sample, so that a wave or two stay in bounds.
_SIZE_FOR_THREADS = 128
_OPEN_BINDING = 1 << 20


@dataclass(frozen=True, slots=True)
class Start:
    """A function to run. Equal ones give equal runs, in any version of the text."""

    function: Operation
    units: tuple[Unit, ...]
    comment: str | None


@dataclass(frozen=True, slots=True)
class Started:
    site: Site
    arguments: list[Any]
    texts: list[str]
    """The arguments, each as for `--arg`."""
    settings: RunSettings
    kind: InputKind
    label: str
    proves_races: bool = True
    proves_all: bool = True
    """Whether undefined behaviour is the program's fault, and not that of made-up inputs."""

    def proves(self, fault: Fault) -> bool:
        if isinstance(fault, AssertionFailed):
            return self.kind != "sample"
        return self.proves_races if isinstance(fault, DataRace) else self.proves_all


def is_launched(chunk: Chunk, function: Operation) -> bool:
    """Whether the function is a kernel, or has code for the threads of one."""
    if function.broken:
        return False
    has_threads = any(op.kind in ("gpu.launch", "gpu.thread_id", "gpu.lane_id") for op in function.walk())
    return has_threads or is_kernel(function) or dispatch_of(chunk, function) is not None


def starts_for(program: Program, chunk: Chunk, function: Operation) -> tuple[Start, ...]:
    """Gives the outermost caller first, and the function itself last."""
    found: list[Start] = []
    while True:
        comment = comment_of(program, chunk, function)
        units = tuple(placed.unit for placed in placed_behind(chunk, function))
        found.insert(0, Start(function, units, comment.text if comment else None))
        if comment or len(found) > _LONGEST_CHAIN or function.broken or dispatch_of(chunk, function):
            return tuple(found)
        needs_caller = parameters_of(chunk, function) or is_launched(chunk, function)
        if not needs_caller or not (callers := callers_of(program, chunk, function, or_launches=True)):
            return tuple(found)
        function = callers[0]


def _sample(site: Site, place: int, type_: Type, usual: str) -> str:
    """Of a kernel. Counting would overflow the narrow floats of a dispatch's large buffers."""
    if takes_memory(type_):
        return f"dense<0> : tensor<{_OPEN_BINDING}xi32>"
    if isinstance(type_, BindingType):
        form = f"random:{place}" if isinstance(type_.element, FloatType) else "iota"
        if type_.is_static:
            return form
        return f"{form}:{_OPEN_BINDING}x"
    if isinstance(type_, ShapedType):
        return example(site, type_, _SIZE_FOR_THREADS) if type_.shape.count(None) <= 2 else usual
    return str(_SIZE_FOR_THREADS) if type_ == INDEX and usual != "0" else usual


def _is_steered_by_data(entry: Entry) -> bool:
    """Whether something that is read from memory may become an index, a divisor or the condition of a branch."""
    ops = [op for placed in placed_behind(entry.chunk, entry.function) for op in placed.unit.root.walk()]
    loaded = {value for op in ops if op.has_trait(Trait.READS) for value in op.results}
    size = -1
    while size < len(loaded):
        size = len(loaded)
        for op in (op for op in ops if any(use.value in loaded for use in op.uses())):
            given = [use.type for use in op.uses() if use.value in loaded]
            holder = op.parent if op.row and op.row.terminator and op.parent else op
            has_integer = any(not isinstance(scalar_of(each), FloatType) for each in given)
            is_control = op.has_trait(Trait.BRANCH) or op.has_trait(Trait.CALL) or bool(op.regions)
            is_address = any(use.value in loaded for name in ("mask", "offsets") for use in op.operands.get(name, ()))
            is_address |= any(takes_memory(value.type) for value in op.results)
            divides = any(word in op.kind for word in ("div", "rem"))
            if is_address or INDEX in map(scalar_of, given) or (has_integer and (is_control or divides)):
                return True
            if not holder.has_trait(Trait.FUNCTION):
                loaded.update(value for value in holder.defined_values() if value.op or value.type in given)
    return False


def _with_sizes(entry: Entry, settings: RunSettings) -> tuple[RunSettings, str]:
    """Makes up the sizes of a launch that nothing gives, and says which."""
    function = entry.function
    is_device_code = is_launched(entry.chunk, function) and all(op.kind != "gpu.launch" for op in function.walk())
    dispatch = entry.dispatch or (bare_kernel(function) if is_device_code else None)
    if dispatch is None or dispatch.runs_per == "grid":
        return settings, ""
    said = []
    if not (settings.grid or dispatch.grids):
        settings = replace(settings, grid=(1, 1, 1))
        said.append("one block")
    if not (settings.block or dispatch.block or dispatch.runs_per == "block"):
        threads = dispatch.wave_size or settings.target.wave_size
        settings = replace(settings, block=(threads, 1, 1))
        said.append(f"{threads} threads to a block")
    return settings, " and ".join(said)


def begin(
    entry: Entry, comment: str | None, settings: RunSettings, listeners: Sequence[Listener],
    write: Callable[[str], object] = str,
) -> Started:  # fmt: skip
    """Makes a machine and the function's arguments. Raises `BadComment`, or a `Fault` if there are no samples."""
    if entry.dispatch and entry.dispatch.obstacle:
        fault = CannotRun(entry.dispatch.obstacle[1])
        fault.op = entry.dispatch.obstacle[0]
        raise fault
    parameters, texts = entry.parameters, None
    if comment is not None:
        try:
            options = read_options(comment, entry.function)
        except ValueError as error:
            raise BadComment(str(error)) from None
        settings = replace(settings, vscale=options.vscale or settings.vscale, grid=options.grid, block=options.block)
        if options.arguments or not (options.grid or options.block):
            texts = options.arguments
    settings, assumed = _with_sizes(entry, settings)
    site = entry.start(settings, write, listeners)
    is_sample = texts is None and bool(parameters)
    is_for_threads = is_sample and is_launched(entry.chunk, entry.function)
    texts = samples(site, parameters) if texts is None else texts

    def read(site: Site, place: int, type_: Type) -> Any:
        """The type of a binding is settled only once the push constants have been read."""
        if is_for_threads:
            texts[place] = _sample(site, place, type_, texts[place])
        return parse_argument(site, texts[place], type_)

    if len(texts) != len(parameters):
        raise BadComment(f"@{entry.name} takes {count(len(parameters), 'argument')}, but gets {len(texts)}")
    try:
        arguments = read_all(site, range(len(texts)), read)
    except WrongArgument as error:
        if is_sample:
            raise CannotRun(f"there is no sample for {error.parameter.name}; give a vector-eval comment") from None
        raise BadComment(f"--arg {texts[error.place][:40]} does not suit {error.parameter.name}: {error}") from None
    if not is_sample and not assumed:
        label = f"the run of @{entry.name}" if comment is None else "the arguments of the vector-eval comment"
        return Started(site, arguments, texts, settings, "caller" if comment is None else "comment", label)
    shown = joined(f"{each.name} = {text}" for each, text in zip(parameters, texts, strict=True))
    labels = [f"sample inputs {shown}"] * is_sample + [f"a sample launch of {assumed}"] * bool(assumed)
    types = [each.type for each in parameters] * is_sample
    is_data = all(isinstance(each, ShapedType | FloatType) for each in types)
    # One block is a part of any launch, but a made-up number of threads is not.
    proves_races = is_data and "threads" not in assumed and not (is_sample and _is_steered_by_data(entry))
    is_static = all(each.is_static for each in types if isinstance(each, ShapedType))
    proves_all = proves_races and is_static and not assumed
    return Started(site, arguments, texts, settings, "sample", ", and ".join(labels), proves_races, proves_all)
