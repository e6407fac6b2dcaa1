"""The migrations: all that lets the models, pickles, checkpoints and results of earlier releases
open. No program needs it to run."""

from mnrbm.registry import MIGRATIONS
from mnrbm.store.released.arguments import with_todays_arguments
from mnrbm.store.released.attributes import with_todays_attributes
from mnrbm.store.released.names import let_pickles_open

MIGRATIONS += [with_todays_arguments, with_todays_attributes]
let_pickles_open()
