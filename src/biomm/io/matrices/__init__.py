"""Read matrix files into stores."""
