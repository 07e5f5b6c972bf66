from syclink.cli.main import main

raise SystemExit(main())
