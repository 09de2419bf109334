"""Which values are the same in all active lanes of a wave. A value counts as divergent unless it must be uniform."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from mlirvec.base.graphs import immediate_dominators, reached, reversed_graph
from mlirvec.dialects.shared.functions import is_direct_call
from mlirvec.dialects.shared.jumps import branch_arguments
from mlirvec.dialects.shared.kernels import address_space, is_workgroup
from mlirvec.ir.operations import Block, Operation, Region, Use, Value
from mlirvec.ir.program.chunks import Chunk
from mlirvec.ir.schema.traits import Trait
from mlirvec.ir.types import MemRefType

_THREAD_TRAITS = (
    Trait.WAVE_UNIFORM | Trait.THREAD_ID | Trait.CROSS_THREAD | Trait.COLLECTIVE | Trait.ATOMIC | Trait.ALLOCATES
)
_MOST_CALL_DEPTH = 8


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a value's divergence starts."""

    op: Operation
    what: str
    by_control: bool = False


@dataclass(frozen=True, slots=True)
class _Summary:
    """How divergence passes through a callee."""

    origins: list[Origin | None]
    """The origin of each result that is divergent whatever the arguments are."""
    parameters: list[set[int]]
    """The parameters that each result depends on."""
    any_origin: Origin | None


def _values(uses: Iterable[Use]) -> list[Value]:
    return [use.value for use in uses if use.value]


def _passed_on(region: Region) -> list[Sequence[Use]]:
    return [last.uses() for block in region.blocks if (last := block.terminator) and not last.successors]


def _ways_out(block: Block) -> list[tuple[Hashable, Sequence[Use]]]:
    """Where control goes next, with the values that it takes along: to blocks, or out of the region."""
    last = block.terminator
    if last and last.successors and not last.broken:
        return list(zip((each.block for each in last.successors), branch_arguments(last), strict=False))
    return [(block.region, last.uses() if last else [])]


def _is_understood(op: Operation) -> bool:
    """Whether the op's row says how it behaves across threads."""
    return not op.broken and op.has_any_trait(_THREAD_TRAITS)


def _source_of(op: Operation) -> str | None:
    """Why the op's results may differ between lanes even if its operands do not."""
    kind = op.kind
    if not _is_understood(op):
        return f"{op.name}, which is not followed"
    if op.has_trait(Trait.THREAD_ID):
        return kind
    if op.has_trait(Trait.CROSS_THREAD):
        return f"{kind}, which gives each lane its own part"
    if op.has_trait(Trait.ATOMIC):
        return f"{kind}, which gives each lane another old value"
    if op.has_trait(Trait.COLLECTIVE) and op.properties.get("cluster_size"):
        return "a reduction within clusters"
    if op.has_trait(Trait.ALLOCATES) and not is_workgroup(op.memref("result")):
        return f"{kind}, which gives each lane its own buffer"
    return None


def _is_private(value: Value) -> bool:
    """Whether the value makes a buffer that each lane has its own copy of."""
    if not isinstance(value.type, MemRefType) or is_workgroup(value.type):
        return False
    return value.op.kind == "memref.alloca" if value.op else address_space(value.type) == "private"


class _Analysis:
    """A graph of what passes divergence on to what. Besides values, its nodes are uses, the choices that ops make
    (the ops themselves), and blocks, which are divergent if only some lanes enter them."""

    def __init__(self, chunk: Chunk, summaries: dict[Operation, _Summary | None], depth: int = 0) -> None:
        self._chunk = chunk
        self._summaries = summaries
        self._depth = depth
        self._edges: dict[Hashable, list[tuple[Hashable, bool]]] = defaultdict(list)
        self.sources: dict[Hashable, Origin] = {}
        self._writes: list[tuple[Operation, Value]] = []

    def _flow(self, sources: Iterable[Hashable], targets: Iterable[Hashable], by_control: bool = False) -> None:
        edges = [(target, by_control) for target in targets]
        for source in sources:
            self._edges[source] += edges

    def _join(self, incoming: Sequence[Sequence[Use]], targets: Sequence[Value], choice: Hashable = None) -> None:
        """Lanes that come different ways get different values, unless each way passes the same one."""
        for target, *uses in zip(targets, *incoming, strict=False):
            self._flow(uses, [target])
            if choice is not None and len({use.value for use in uses}) > 1:
                self._flow([choice], [target], by_control=True)

    def add_region(self, region: Region, results: Sequence[Value] = ()) -> None:
        for block in region.blocks:
            for op in block.ops:
                self._add(op)
        if len(region.blocks) > 1:
            self._add_branches(region, results)
        else:
            self._join(_passed_on(region), results)

    def _add(self, op: Operation) -> None:
        uses = op.uses()
        for use in uses:
            self._edges[use.value].append((use, False))
        if op.has_trait(Trait.DETERMINED) and not op.regions and op.results and not op.broken:
            self._flow(uses, op.results)
            return
        # A loop writes only through the ops inside it.
        if op.may_write and not op.has_trait(Trait.COUNTED) and not (op.row and op.row.terminator):
            self._writes += [(op, value) for value in _values(uses) if isinstance(value.type, MemRefType)]
        if op.kind == "gpu.launch":
            return
        if what := _source_of(op):
            self.sources.update({value: Origin(op, what) for value in op.results})
        for block in (block for region in op.regions for block in region.blocks):
            self._flow([op, op.block], [block], by_control=True)
        if not _is_understood(op) and not (op.row and op.row.terminator):
            inside = [op, *(value for value in op.defined_values() if value.op is None)]
            self.sources.update(dict.fromkeys(inside, Origin(op, what or "")))
        elif op.has_trait(Trait.COUNTED):
            self._add_loop(op)
        elif op.has_trait(Trait.BRANCH):
            self._flow(uses, [op])
            self._join([passed for region in op.regions for passed in _passed_on(region)], op.results, op)
        elif op.kind == "scf.while":
            self._add_while(op)
        elif op.has_trait(Trait.CALL):
            self._add_call(op)
        elif op.has_trait(Trait.COLLECTIVE):
            self._flow(op.operands.get("lane", ()), op.results)
            inner = [value for value in op.defined_values() if value.op is None]
            self._flow(uses, inner)
        elif not (op.row and op.row.terminator and not op.regions):
            self._flow(uses, op.defined_values())
            for region in op.regions:
                if len(region.blocks) == 1 and not op.has_trait(Trait.SCOPE):
                    self._flow((use for passed in _passed_on(region) for use in passed), op.defined_values())
        for region in op.regions:
            self.add_region(region, op.results if op.has_trait(Trait.SCOPE) else ())

    def _add_loop(self, op: Operation) -> None:
        body, init = op.regions[0], op.operands.get("init", [])
        arguments = body.blocks[0].arguments
        carried = [] if op.has_trait(Trait.PARALLEL) else arguments[len(arguments) - len(init) :]
        self._flow([*op.operands["lower"], *op.operands.get("step", ())], arguments[: len(arguments) - len(carried)])
        self._flow((use for group in ("lower", "upper", "step") for use in op.operands.get(group, ())), [op])
        self._flow([op], op.results, by_control=True)
        for incoming in (init, *_passed_on(body)):
            self._join([incoming], carried)
            self._join([incoming], op.results)
        if (last := body.blocks[0].terminator) and last.regions:
            for combiner, result in zip(last.regions, op.results, strict=False):
                self._flow([result], combiner.blocks[0].arguments)
                self._join(_passed_on(combiner), [result])

    def _add_while(self, op: Operation) -> None:
        before, after = op.regions
        self._join([op.operands["init"], *_passed_on(after)], before.blocks[0].arguments)
        for condition, *passed in _passed_on(before):
            self._flow([condition], [op])
            self._join([passed], after.blocks[0].arguments)
            self._join([passed], op.results)
        self._flow([op], op.results, by_control=True)

    def _add_call(self, op: Operation) -> None:
        callee = self._chunk.lookup(op, op["callee"]) if is_direct_call(op) else None
        if not (summary := callee and self._summarise(callee)):
            self.sources.update({node: Origin(op, "a call that cannot be followed") for node in (op, *op.results)})
            return
        for result, origin, parameters in zip(op.results, summary.origins, summary.parameters, strict=False):
            self._flow((use for number, use in enumerate(op.uses()) if number in parameters), [result])
            if origin:
                self.sources[result] = origin
        # The callee may fill a private buffer with anything that it can compute.
        if summary.any_origin:
            self.sources[op] = summary.any_origin

    def _summarise(self, callee: Operation) -> _Summary | None:
        body = callee.region("body")
        if callee not in self._summaries and body and not callee.broken and self._depth < _MOST_CALL_DEPTH:
            self._summaries[callee] = None
            inner = _Analysis(self._chunk, self._summaries, self._depth + 1)
            results = [Value("", callee.span, type_) for type_ in callee["function_type"].results]
            inner.add_region(body, results)
            inner.add_memory(body)
            own = inner.spread(inner.sources)
            reach = [inner.spread({each: Origin(callee, "")}) for each in body.blocks[0].arguments]
            self._summaries[callee] = _Summary(
                [own.get(result) for result in results],
                [{number for number, found in enumerate(reach) if result in found} for result in results],
                next(iter(own.values()), None),
            )
        return self._summaries.get(callee)

    def _add_branches(self, region: Region, results: Sequence[Value]) -> None:
        # Each edge is a node too, and the region is the node that its exits lead to.
        graph: dict[Hashable, list[Hashable]] = {block: [] for block in region.blocks}
        targets: dict[Hashable, Sequence[Value]] = {region: results, **{each: each.arguments for each in region.blocks}}
        incoming: dict[Hashable, dict[Hashable, Sequence[Use]]] = defaultdict(dict)
        for block in region.blocks:
            for number, (target, passed) in enumerate(_ways_out(block)):
                graph[block].append((block, number))
                graph[block, number] = [target]
                incoming[target][block, number] = passed
                self._join([passed], targets.get(target, ()))
        reverse = reversed_graph(graph)
        meeting_points = immediate_dominators(reverse, region)
        for block in region.blocks:
            if not (branch := block.terminator) or len(branch.successors) < 2:
                continue
            self._flow(branch.uses()[:1], [branch])
            apart = reached(graph, graph[block], avoiding=meeting_points.get(block))
            self._flow([branch], (each for each in apart if isinstance(each, Block)), by_control=True)
            # Where two paths from the branch first meet, nothing but the branch dominates.
            paths = {branch: graph[block], **{node: graph.get(node, []) for node in apart if node is not block}}
            for node, dominator in immediate_dominators(paths, branch).items():
                if dominator is branch and node in targets:
                    self._join([uses for edge, uses in incoming[node].items() if edge in apart], targets[node], branch)
            if block in apart:
                loop = reached({node: reverse.get(node, []) for node in apart}, [block]) & apart
                self._add_divergent_exit(branch, region, loop)

    def _add_divergent_exit(self, branch: Operation, region: Region, loop: set[Hashable]) -> None:
        """Lanes that leave a loop after different trips take different values of it along."""
        inside = {
            value
            for block in region.blocks
            if block in loop
            for value in (*block.arguments, *(result for op in block.ops for result in op.results))
        }
        for block in region.blocks:
            if block in loop:
                ways = enumerate(_ways_out(block))
                outside = [use for number, (_, passed) in ways if (block, number) not in loop for use in passed]
            else:
                outside = [use for op in block.ops for each in op.walk() for use in each.uses()]
            self._flow([branch], (use for use in outside if use.value in inside), by_control=True)

    def add_memory(self, body: Region) -> None:
        """A lane reads back its own writes to a private buffer, which is therefore as divergent as they are."""
        values = [value for block in body.blocks for op in block.ops for e in op.walk() for value in e.defined_values()]
        for buffer in filter(_is_private, [*body.blocks[0].arguments, *values]):
            views, pending = set[Hashable](), list[Hashable]([buffer])
            while pending:
                if (node := pending.pop()) not in views:
                    views.add(node)
                    pending += [
                        target
                        for target, _ in self._edges.get(node, ())
                        if isinstance(target, Use | Value) and isinstance(target.type, MemRefType)
                    ]
            for op in {op for op, written in self._writes if written in views}:
                self._flow([*op.uses(), op], [buffer])
                self._flow([op.block], [buffer], by_control=True)
                self._flow((use for region in op.regions for passed in _passed_on(region) for use in passed), [buffer])

    def spread(self, sources: dict[Hashable, Origin]) -> dict[Hashable, Origin]:
        found, pending = dict(sources), list(sources)
        for node in pending:
            for target, by_control in self._edges.get(node, ()):
                if target not in found:
                    found[target] = replace(found[node], by_control=True) if by_control else found[node]
                    pending.append(target)
        return found


def divergence(chunk: Chunk, function: Operation, is_kernel: bool) -> dict[Value, Origin | None]:
    """The origin of divergence of each value of a function or a `gpu.launch`, or None where it is uniform."""
    body, analysis = function.regions[0], _Analysis(chunk, {})
    arguments = body.blocks[0].arguments
    if function.kind == "gpu.launch":
        analysis.sources.update({value: Origin(function, "a thread's id") for value in arguments[3:6]})
    elif not is_kernel:
        passed = arguments[: len(function["function_type"].inputs)]
        analysis.sources.update({value: Origin(function, "an argument of a device function") for value in passed})
    analysis.add_region(body)
    analysis.add_memory(body)
    found = analysis.spread(analysis.sources)
    # A launch inside the function is a kernel of its own.
    launches = (op for op in function.walk() if op.kind == "gpu.launch" and op is not function)
    in_launches = {op for launch in launches for op in launch.walk()}
    ops = (op for op in function.walk() if op not in in_launches)
    values = (value for op in ops for value in op.defined_values() if value.op is not function)
    return {value: found.get(value) for value in values}
