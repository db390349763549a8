SELECT * FROM snb.is6_message_forum(:messageId)
