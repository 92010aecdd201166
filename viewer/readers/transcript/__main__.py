from viewer.readers.transcript.server import main

main()
