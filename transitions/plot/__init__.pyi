from ._curves import bounds as bounds
from ._curves import feature_curve as feature_curve
from ._curves import roc as roc
from ._hasse import hasse as hasse
from ._tables import deficiency as deficiency
from ._tables import loss as loss
from ._tables import pairwise as pairwise
from ._tables import transition as transition
