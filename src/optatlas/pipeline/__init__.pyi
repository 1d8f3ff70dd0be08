from .layout import WORKFLOW as WORKFLOW
