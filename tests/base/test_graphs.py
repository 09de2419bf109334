"""Dominance against its definition, on random graphs."""

import random

from mlirvec.base.graphs import Dominance, reached


def test_a_node_dominates_those_that_cannot_be_reached_without_it():
    for seed in range(200):
        chance = random.Random(seed)
        nodes = range(chance.randint(1, 9))
        graph = {node: chance.choices(nodes, k=chance.randint(0, 3)) for node in nodes}
        dominance, live = Dominance(graph, 0), reached(graph, [0])
        assert set(filter(dominance.reaches, nodes)) == live
        for first in nodes:
            dominated = {second for second in nodes if dominance.dominates(first, second)}
            assert dominated == live - reached(graph, [0], avoiding=first), (graph, first)
