"""The label models, from a ``Problem`` to a ``Fit``. ``fitting/pipeline.py`` lists the steps."""
