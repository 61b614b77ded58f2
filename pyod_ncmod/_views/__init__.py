"""From any ``X`` to numeric views: first ``reading``, then ``encoding``."""
