from ._classifier import MeanClassifier as MeanClassifier
from ._classifier import merge as merge
from ._compression import Compression as Compression
from ._features import MeanFeatures as MeanFeatures
from ._measures import mmd as mmd
from ._measures import unhinged_loss as unhinged_loss
