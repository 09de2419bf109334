"""Where poison came from, and which bits of unwritten memory become defined."""

import pytest

from mlirvec.interpreter import MlirError, loads
from tests.support import command, printed
from tests.support.launching import by_thread, launch
from tests.support.op_cases import main_of

FRESH = "%u = memref.alloca() : memref<i8> ; %old = memref.load %u[] : memref<i8>"
TOO_FAR = "%nine = arith.constant 9 : i8 ; %old = arith.shli %nine, %nine : i8"


def chain(*steps, first=FRESH):
    """Each step is an op and its constant, and works on what the one before gave."""
    lines, last = [first], "%old"
    for number, (name, constant) in enumerate(map(str.split, steps)):
        lines.append(f"%k{number} = arith.constant {constant} : i8 ; %s{number} = arith.{name} {last}, %k{number} : i8")
        last = f"%s{number}"
    return " ; ".join([*lines, f"%z = arith.constant 0 : i8 ; %r = arith.addi {last}, %z : i8"])


BITS = [
    (chain("andi 240", "ori 3", "andi 15", "ori 80"), 83),
    (chain("andi 240", "ori 3"), None),
    (chain("andi 0"), 0),
    (chain("ori 255"), -1),
    (chain("ori 15", "andi 7"), 7),
    (chain("shli 4", "andi 15"), 0),
    (chain("shli 4", "andi 31"), None),
    (chain("ori 240", "shrui 4"), 15),
    (chain("ori 240", "shrsi 4"), -1),
    (chain("andi 143", "shrsi 4", "andi 7"), 0),
    (chain("andi 143", "shrsi 4"), None),
    (chain("ori 3", "xori 1", "andi 3"), 2),
    (chain("ori 3", "addi 1", "andi 128"), None),
    (chain("andi 0", first=TOO_FAR), None),
]


@pytest.mark.parametrize(("statements", "expected"), BITS)
def test_defined_bits(statements, expected):
    assert loads(main_of(statements, "i8")).call("main").tolist() == expected
    assert by_thread(statements, 2, type_="i8") == [expected] * 2


def test_defined_bits_last_in_memory():
    nibble = "%x{0} = memref.load %u[] : memref<i8> ; %y{0} = arith.andi %x{0}, %keep{0} : i8 ; %z{0} = arith.ori %y{0}, %new{0} : i8 ; memref.store %z{0}, %u[] : memref<i8>"
    constants = " ; ".join(
        f"%{name} = arith.constant {n} : i8" for name, n in {"keep0": 240, "new0": 3, "keep1": 15, "new1": 80}.items()
    )
    body = f"%u = memref.alloca() : memref<i8> ; {constants} ; {nibble.format(0)} ; {nibble.format(1)} ; %r = memref.load %u[] : memref<i8>"
    assert loads(main_of(body, "i8")).call("main") == 83


def notes(text):
    """Each note, after the statement that it is at."""
    lines, found = text.splitlines(), command("vector-eval", "-", stdin=text)
    assert found.returncode == 0
    parts = (line.split(":", 4) for line in found.stderr.splitlines())
    return [(lines[int(line) - 1].split(" =")[0], message.strip()) for _, line, _, _, message in parts]


def test_each_lane_keeps_its_own_cause():
    body = f"""%none = ub.poison : vector<2xi8> ; {FRESH} ; %nine = arith.constant 9 : i8 ; %far = arith.shli %nine, %nine : i8
    %a = vector.insert %old, %none[0] : i8 into vector<2xi8> ; %b = vector.insert %far, %a[1] : i8 into vector<2xi8>
    %kept = memref.alloca() : memref<2xi8> ; vector.store %b, %kept[%c0] : memref<2xi8>, vector<2xi8>
    %first = memref.load %kept[%c0] : memref<2xi8> ; %sum = arith.addi %first, %nine : i8 ; vector.print %sum : i8
    %r = memref.load %kept[%c1] : memref<2xi8>"""
    text = main_of(body, "i8")
    line = text[: text.index("vector.print")].count("\n") + 1
    assert notes(text) == [
        (
            "%old",
            f"the poison that line {line} prints comes from this memref.load, which read memory that nobody had written",
        ),
        ("%far", "the poison in result0 comes from this arith.shli"),
    ]


def test_a_buffer_that_is_returned_unwritten():
    (note,) = notes(main_of("%r = memref.alloc() : memref<2xf32>", "memref<2xf32>"))
    assert note[1] == "the poison in result0 comes from memory that nobody has written"


def test_poison_that_stops_a_launch_names_the_read_and_the_first_thread():
    lds = "memref<64xindex, #gpu.address_space<workgroup>>"
    body = f"%low = arith.cmpi ult, %t, %c40 : index ; scf.if %low {{ ; memref.store %t, %lds[%t] : {lds} ; }} ; %got = memref.load %lds[%t] : {lds} ; %next = arith.remui %got, %c64 : index ; %x = memref.load %lds[%next] : {lds}"
    text = launch(body, clauses=f"workgroup(%lds : {lds})")
    with pytest.raises(MlirError) as stop:
        printed(text)
    line = text[: text.index("%got =")].count("\n") + 1
    assert stop.value.message == "an index is poison, in thread (40, 0, 0) of block (0, 0, 0)"
    assert stop.value.__notes__ == [
        f"the poison comes from this memref.load, which read memory that nobody had written (line {line})"
    ]
