"""What Syclink adds to a SYCL compile."""
