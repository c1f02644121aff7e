"""The coarse planner node: steers the hand to a pose."""

from c2f.nodes.base import run
from c2f.nodes.stage_node import StageNode

if __name__ == "__main__":
    run(lambda: StageNode("move"))
