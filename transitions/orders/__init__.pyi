from ._information import less_noisy as less_noisy
from ._information import more_capable as more_capable
from ._kl import kl_deficiency as kl_deficiency
from ._mixtures import includes as includes
from ._mixtures import input_degraded as input_degraded
