from .betting import Betting as Betting
from .horizon_index import HorizonIndex as HorizonIndex
from .ids import IDS as IDS
from .ids import VarianceIDS as VarianceIDS
from .plausible import PlausibleUCB as PlausibleUCB
from .rounds import Rounds as Rounds
from .thompson import Thompson as Thompson
from .top_two import TopTwo as TopTwo
