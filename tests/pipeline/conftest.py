from tests.support import objectives

model = objectives.model
