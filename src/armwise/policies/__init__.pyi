from .betting import Betting as Betting
from .horizon_index import HorizonIndex as HorizonIndex
from .rounds import Rounds as Rounds
from .thompson import Thompson as Thompson
from .top_two import TopTwo as TopTwo
