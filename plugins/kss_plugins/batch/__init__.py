"""The policies of batch systems."""

from kss_plugins.batch.batch_queue import BatchQueue
from kss_plugins.batch.cheapest_node import CheapestNode
from kss_plugins.batch.first_fit import FirstFit
from kss_plugins.batch.fullest_node import FullestNode
from kss_plugins.batch.largest_first import LargestFirst
from kss_plugins.batch.oldest_first import OldestFirst

__all__ = ["BatchQueue", "CheapestNode", "FirstFit", "FullestNode", "LargestFirst", "OldestFirst"]
