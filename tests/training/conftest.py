import pytest

from optatlas.formats.corpus import prepare_corpus


@pytest.fixture(scope="session")
def tokens(tmp_path_factory):
    """The folder of the built-in corpus."""
    folder = tmp_path_factory.mktemp("tokens")
    prepare_corpus(None, folder)
    return folder


@pytest.fixture(scope="session")
def corpus(tokens):
    from optatlas.formats.corpus import open_corpus

    return open_corpus(tokens)


@pytest.fixture
def foreign():
    """Builds a model that is not ours, and its loss on a batch that depends on the step."""
    import torch
    from torch import nn

    class Foreign(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.out = nn.Embedding(11, 6), nn.Linear(6, 11)
            self.out.weight = self.table.weight
            self.conv, self.norm = nn.Conv1d(6, 8, 3, padding=1), nn.BatchNorm1d(8)
            self.drop, self.unused = nn.Dropout(0.1), nn.Linear(3, 3)
            self.hidden = nn.Linear(8, 6)
            self.out = self._modules.pop("out")  # the head comes last

        def forward(self, tokens):
            x = self.norm(self.conv(self.table(tokens).mT)).mT.relu()
            return self.out(self.hidden(self.drop(x)))

        def loss(self, step):
            tokens = torch.randint(11, (8, 5), generator=torch.Generator().manual_seed(step))
            return nn.functional.cross_entropy(self(tokens).mT.float(), (tokens + 1) % 11)

    def build():
        torch.manual_seed(0)
        return Foreign()

    return build
