"""The fine policy node: steers the held part into its seat by what the camera sees."""

from c2f.nodes.base import run
from c2f.nodes.seeing_node import SeeingStageNode

if __name__ == "__main__":
    run(lambda: SeeingStageNode("fine"))
