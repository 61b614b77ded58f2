"""Importing this module registers every record that no new fit makes."""

from . import checkers as checkers
from . import columns as columns
from . import ensembles as ensembles
from . import layouts as layouts
from . import profiles as profiles
from . import rulebooks as rulebooks
from .scores import model as model
