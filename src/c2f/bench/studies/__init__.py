"""The experiments of both papers, and transfer to real photos."""
