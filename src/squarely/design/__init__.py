"""From either call form to a frozen design, and to its columns for any chunk of rows."""

from squarely.design.batch import Batch
from squarely.design.binding import bind
from squarely.design.coding import Coding
from squarely.design.dataset import Dataset
from squarely.design.design import Design
from squarely.design.matching import bind_new

__all__ = ["Batch", "Coding", "Dataset", "Design", "bind", "bind_new"]
