"""Methods for any family. They see only its decision space, its evaluator and its model."""
