"""What ``optatlas inspect`` says of a case's sheet."""

from optatlas.studies.shared.campaigns.reading import inspect as inspect
