from kss.cli.main import main

raise SystemExit(main())
