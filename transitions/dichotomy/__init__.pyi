from ._copies import copies_needed as copies_needed
from ._copies import dominance_ratio as dominance_ratio
from ._dichotomy import Dichotomy as Dichotomy
from ._private import private_simulation as private_simulation
