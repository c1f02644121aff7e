"""The pose estimator node: finds the fixed part in an image."""

from c2f.nodes.base import run
from c2f.nodes.seeing_node import SeeingStageNode

if __name__ == "__main__":
    run(lambda: SeeingStageNode("locate"))
