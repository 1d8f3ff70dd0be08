from .hook import FeedbackState as FeedbackState
from .hook import feedback_hook as feedback_hook
