from torch import nn

from readability_lightning.nn.network import Network
from readability_lightning.nn.pooling import mean_pool


class TaskNetwork(Network):
    def __init__(self, model, spec):
        super().__init__(model, spec)
        self.output = nn.Linear(self.backbone.width, spec.outputs)

    def forward(self, batch):
        return self.output(mean_pool(self.states(batch), batch.members["text"]))

    def read_units(self, states, batch):
        return self.output(mean_pool(states, batch.members["text"])).softmax(1)

    def read_tokens(self, states):
        return self.output(states).softmax(1)
