from taskhub.dispatcher.upkeep import Duty

DUTIES: list[Duty] = []
