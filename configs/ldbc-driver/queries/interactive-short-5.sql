SELECT * FROM snb.is5_message_creator(:messageId)
