"""How models of formats 1 to 3 score and decide. It is imported only to open one of them."""

from . import model as model  # which registers their records
