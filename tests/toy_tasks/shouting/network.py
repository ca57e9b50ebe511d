from torch import nn

from readability_lightning.nn.network import Network
from readability_lightning.nn.pooling import mean_pool


class TaskNetwork(Network):
    def __init__(self, model, blueprint):
        super().__init__(model, blueprint)
        self.output = nn.Linear(self.backbone.width, blueprint.outputs)

    def forward(self, batch):
        return self.output(mean_pool(self.backbone(batch), batch.members["text"]))

    def predict(self, batch):
        return self(batch).softmax(1)

    def predict_in_detail(self, batch):
        return self.predict(batch), self.output(self.backbone(batch)).softmax(1)
