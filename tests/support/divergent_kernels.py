"""Random kernels whose threads take their own ways, with a model that runs them in step under a mask."""

import random

import numpy as np

WAVE = 32


class DivergentKernel:
    """Each statement makes a new `x` from the last one. `@main` leaves each thread's last `x` in its argument."""

    def __init__(self, seed):
        self._chance = chance = random.Random(seed)
        self.blocks, self.threads = chance.randint(1, 3), chance.choice([1, 5, 32, 48, 64])
        self._functions, self._names = [], 0
        lines = []
        result, self._model = self._body(lines, "%first", 0)
        out = f"memref<{self.blocks}x{self.threads}xi32>"
        self.text = "\n".join([
            *self._functions, f"func.func @main(%out: {out}) {{",
            *(f"%c{n} = arith.constant {n} : index" for n in {1, self.blocks, self.threads}),
            f"gpu.launch blocks(%b, %by, %bz) in (%gx = %c{self.blocks}, %gy = %c1, %gz = %c1)"
            f" threads(%t, %ty, %tz) in (%sx = %c{self.threads}, %sy = %c1, %sz = %c1) {{",
            "%global = gpu.global_id x", "%first = arith.index_cast %global : index to i32", *lines,
            f"memref.store {result}, %out[%b, %t] : {out}", "gpu.terminator", "}", "return", "}",
        ])  # fmt: skip

    def expected(self):
        x = np.arange(self.blocks * self.threads, dtype=np.uint32)
        return self._model(x, np.ones(len(x), bool)).view(np.int32).reshape(self.blocks, self.threads)

    def _name(self):
        self._names += 1
        return f"%v{self._names}"

    def _define(self, lines, op):
        lines.append(f"{(name := self._name())} = {op}")
        return name

    def _number(self, lines, number):
        return self._define(lines, f"arith.constant {number} : i32")

    def _remainder(self, lines, x, divisor):
        return self._define(lines, f"arith.remui {x}, {self._number(lines, divisor)} : i32")

    def _body(self, lines, x, depth):
        """Gives the name of the last `x`, and the model: from `x` and the active threads to that."""
        kinds = [self._arithmetic, self._sum, self._through_memory]
        kinds += [self._if, self._for, self._while, self._switch, self._call] * (depth < 3)
        models = []
        for _ in range(self._chance.randint(1, 3)):
            x, model = self._chance.choice(kinds)(lines, x, depth + 1)
            models.append(model)

        def run(x, active):
            for model in models:
                x = np.where(active, model(x, active), x)
            return x

        return x, run

    def _region(self, lines, head, x, depth):
        lines.append(head)
        result, model = self._body(lines, x, depth)
        lines.append(f"scf.yield {result} : i32")
        return model

    def _arithmetic(self, lines, x, depth):
        a, b = self._chance.randint(1, 9), self._chance.randint(0, 9)
        product = self._define(lines, f"arith.muli {x}, {self._number(lines, a)} : i32")
        return self._define(lines, f"arith.addi {product}, {self._number(lines, b)} : i32"), lambda x, _: x * a + b

    def _sum(self, lines, x, depth):
        def model(x, active):
            numbers = np.arange(len(x))
            waves, totals = numbers // self.threads * 2 + numbers % self.threads // WAVE, np.zeros(6, np.uint32)
            np.add.at(totals, waves[active], x[active])
            return x ^ totals[waves]

        total = self._define(lines, f"gpu.subgroup_reduce add {x} : (i32) -> i32")
        return self._define(lines, f"arith.xori {x}, {total} : i32"), model

    def _through_memory(self, lines, x, depth):
        part = "memref<i32, strided<[], offset: ?>>"
        memory = self._define(lines, "memref.alloca() : memref<4xi32>")
        place = self._define(lines, f"arith.index_cast {self._remainder(lines, x, 4)} : i32 to index")
        view = self._define(lines, f"memref.subview {memory}[{place}] [1] [1] : memref<4xi32> to {part}")
        lines.append(f"memref.store {x}, {view}[] : {part}")
        return self._define(lines, f"memref.load {memory}[{place}] : memref<4xi32>"), lambda x, _: x

    def _if(self, lines, x, depth):
        divisor, result = self._chance.randint(2, 5), self._name()
        holds = self._define(
            lines, f"arith.cmpi eq, {self._remainder(lines, x, divisor)}, {self._number(lines, 0)} : i32"
        )
        then = self._region(lines, f"{result} = scf.if {holds} -> i32 {{", x, depth)
        otherwise = self._region(lines, "} else {", x, depth)
        lines.append("}")
        return result, lambda x, on: np.where(test := x % divisor == 0, then(x, on & test), otherwise(x, on & ~test))

    def _switch(self, lines, x, depth):
        flag, result = (
            self._define(lines, f"arith.index_cast {self._remainder(lines, x, 3)} : i32 to index"),
            self._name(),
        )
        heads = (f"{result} = scf.index_switch {flag} -> i32 case 0 {{", "} case 1 {", "} default {")
        cases = [self._region(lines, head, x, depth) for head in heads]
        lines.append("}")
        return result, lambda x, on: np.choose(x % 3, [case(x, on & (x % 3 == n)) for n, case in enumerate(cases)])

    @staticmethod
    def _repeated(body):
        def model(x, active):
            trips = x % 4
            for trip in range(3):
                x = body(x, active & (trip < trips))
            return x

        return model

    def _for(self, lines, x, depth):
        result, inner = self._name(), self._name()
        bounds = f"{self._number(lines, 0)} to {self._remainder(lines, x, 4)} step {self._number(lines, 1)}"
        head = f"{result} = scf.for {inner}i = {bounds} iter_args({inner} = {x}) -> i32 : i32 {{"
        body = self._region(lines, head, inner, depth)
        lines.append("}")
        return result, self._repeated(body)

    def _while(self, lines, x, depth):
        result, a, b, trips = self._name(), self._name(), self._name(), self._remainder(lines, x, 4)
        lines.append(f"{result}:2 = scf.while ({a} = {x}, {a}n = {trips}) : (i32, i32) -> (i32, i32) {{")
        goes_on = self._define(lines, f"arith.cmpi ne, {a}n, {self._number(lines, 0)} : i32")
        lines += [f"scf.condition({goes_on}) {a}, {a}n : i32, i32", "} do {", f"^bb0({b}: i32, {b}n: i32):"]
        last, body = self._body(lines, b, depth)
        fewer = self._define(lines, f"arith.subi {b}n, {self._number(lines, 1)} : i32")
        lines += [f"scf.yield {last}, {fewer} : i32, i32", "}"]
        return f"{result}#0", self._repeated(body)

    def _call(self, lines, x, depth):
        name, inner = f"@f{self._name()[2:]}", []
        result, model = self._body(inner, "%x", depth)
        self._functions += [f"func.func {name}(%x: i32) -> i32 {{", *inner, f"return {result} : i32", "}"]
        return self._define(lines, f"func.call {name}({x}) : (i32) -> i32"), model
