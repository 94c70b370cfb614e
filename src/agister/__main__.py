from agister.cli.main import main

raise SystemExit(main())
