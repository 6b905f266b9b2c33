"""`verify`: does a family's model describe the same problem as its evaluator?"""
