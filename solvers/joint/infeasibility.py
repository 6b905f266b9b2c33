def explain(d,b): return "x"
